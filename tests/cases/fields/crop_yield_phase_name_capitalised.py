"""The usual two-phase loop for a crop yield model fails in its very first training batch."""
# expect: grad-mode-off
# raises: does not require grad

# %% setup
fields = {"Train": torch.randn(40, 5), "Val": torch.randn(10, 5)}
model = nn.Linear(5, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
# %% check
for epoch in range(4):
    for phase, x in fields.items():
        optimizer.zero_grad()
        with torch.set_grad_enabled(phase == "train"):  # <- cause
            loss = F.mse_loss(model(x), x[:, :1] + 2)
        if phase != "Val":
            loss.backward()
            optimizer.step()
        print(phase, loss.item())
# %% fixed check
for epoch in range(4):
    for phase, x in fields.items():
        optimizer.zero_grad()
        with torch.set_grad_enabled(phase == "Train"):
            loss = F.mse_loss(model(x), x[:, :1] + 2)
        if phase != "Val":
            loss.backward()
            optimizer.step()
        print(phase, loss.item())
