"""A symmetric contrastive loss normalises the similarity matrix over rows and over columns."""
# expect: none

# %% setup
img_enc, txt_enc = nn.Linear(10, 6), nn.Linear(8, 6)
log_scale = nn.Parameter(torch.tensor(1.5))
meaning = torch.randn(24, 4)
img, txt = meaning @ torch.randn(4, 10), meaning @ torch.randn(4, 8)
# %% check
opt = torch.optim.Adam([*img_enc.parameters(), *txt_enc.parameters(), log_scale], lr=0.02)
for step in range(40):
    sim = log_scale.exp() * F.normalize(img_enc(img), dim=1) @ F.normalize(txt_enc(txt), dim=1).T
    loss = -(sim.log_softmax(dim=0).diag().mean() + sim.log_softmax(dim=1).diag().mean()) / 2
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
