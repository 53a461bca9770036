"""A leaf classifier thaws its backbone with a second optimizer late on, and the backbone's weights balloon."""
# expect: missing-zero-grad

# %% setup
leaves = torch.randn(430, 10)
tree = (leaves @ torch.randn(10, 4)).argmax(1)
backbone, head = nn.Sequential(nn.Linear(10, 8), nn.Tanh()).requires_grad_(False), nn.Linear(8, 4)
# %% check
head_opt, backbone_opt = torch.optim.Adam(head.parameters(), lr=3e-3), None
for epoch in range(140):
    if epoch == 100:
        backbone.requires_grad_(True)
        backbone_opt = torch.optim.SGD(backbone.parameters(), lr=2e-3)
    for rows in torch.randperm(430).split(32):
        head_opt.zero_grad()
        loss = F.cross_entropy(head(backbone(leaves[rows])), tree[rows])
        loss.backward()
        head_opt.step()
        if backbone_opt is not None:
            backbone_opt.step()
    if epoch % 10 == 9:
        print(f"epoch {epoch}: {loss.item():.3f}, backbone norm {backbone[0].weight.norm().item():.1f}")
# %% fixed check
head_opt, backbone_opt = torch.optim.Adam(head.parameters(), lr=3e-3), None
for epoch in range(140):
    if epoch == 100:
        backbone.requires_grad_(True)
        backbone_opt = torch.optim.SGD(backbone.parameters(), lr=2e-3)
    for rows in torch.randperm(430).split(32):
        head_opt.zero_grad()
        backbone.zero_grad()
        loss = F.cross_entropy(head(backbone(leaves[rows])), tree[rows])
        loss.backward()
        head_opt.step()
        if backbone_opt is not None:
            backbone_opt.step()
    if epoch % 10 == 9:
        print(f"epoch {epoch}: {loss.item():.3f}, backbone norm {backbone[0].weight.norm().item():.1f}")
# %% proof
head_opt.zero_grad()
piled = backbone[0].weight.grad
with torch.no_grad():
    backbone[0].weight.add_(piled, alpha=2e-3)
again = F.cross_entropy(head(backbone(leaves[rows])), tree[rows])
(fresh,) = torch.autograd.grad(again, backbone[0].weight)
(piled - fresh).norm() > 0.5 * fresh.norm()
