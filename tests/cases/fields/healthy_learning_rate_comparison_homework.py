"""The same model is rebuilt for three learning rates, each with its own optimizer, and the curves are plotted."""
# expect: none

# %% setup
import matplotlib.pyplot as plt

x = torch.randn(40, 2)
y = x @ torch.tensor([[1.5], [-2.0]])
# %% check
curves = {}
for lr in (0.001, 0.03, 0.3):
    model = nn.Linear(2, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=lr)
    curves[lr] = []
    for epoch in range(20):
        loss = F.mse_loss(model(x), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        curves[lr].append(loss.detach())
    plt.semilogy(curves[lr], label=str(lr))
plt.close()
