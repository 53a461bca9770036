"""Image and caption encoders are trained together for retrieval; only the caption side ever changes."""
# expect: not-in-optimizer

# %% setup
image_side, caption_side = nn.Linear(9, 5), nn.EmbeddingBag(25, 5)
pairs = [{"image": torch.randn(8, 9), "caption": torch.randint(25, (8, 4))} for _ in range(8)]
before = image_side.weight.detach().clone()
# %% check
weights = list(image_side.parameters()) and list(caption_side.parameters())
opt = torch.optim.AdamW(weights, lr=0.02)
for batch in pairs:
    similarity = F.normalize(image_side(batch["image"])) @ F.normalize(caption_side(batch["caption"])).T
    loss = F.cross_entropy(similarity / 0.2, torch.arange(8))
    opt.zero_grad(set_to_none=True)
    loss.backward()
    opt.step()
    print(f"{loss.item():.3f}")
# %% fixed check
weights = list(image_side.parameters()) + list(caption_side.parameters())
opt = torch.optim.AdamW(weights, lr=0.02)
for batch in pairs:
    similarity = F.normalize(image_side(batch["image"])) @ F.normalize(caption_side(batch["caption"])).T
    loss = F.cross_entropy(similarity / 0.2, torch.arange(8))
    opt.zero_grad(set_to_none=True)
    loss.backward()
    opt.step()
    print(f"{loss.item():.3f}")
# %% proof
torch.equal(before, image_side.weight)
