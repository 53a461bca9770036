"""An auxiliary head helps early training and is left out on purpose once its weight has decayed to zero."""
# expect: none

# %% setup
scans = torch.randn(390, 8)
grade = (scans @ torch.randn(8, 3)).argmax(1)
net = nn.ModuleDict({"low": nn.Linear(8, 12), "high": nn.Linear(12, 12), "main": nn.Linear(12, 3),
                     "aux": nn.Linear(12, 3)})
# %% check
opt = torch.optim.SGD(net.parameters(), lr=0.02, momentum=0.9, weight_decay=1e-3)
for epoch in range(160):
    aux_weight = 0.4 * max(0.0, 1 - epoch / 105)
    for rows in torch.randperm(390).split(32):
        early = F.relu(net["low"](scans[rows]))
        loss = F.cross_entropy(net["main"](F.relu(net["high"](early))), grade[rows])
        if aux_weight > 0:
            loss = loss + aux_weight * F.cross_entropy(net["aux"](early), grade[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()
    if epoch % 40 == 39:
        print(f"epoch {epoch}: {loss.item():.3f}")
