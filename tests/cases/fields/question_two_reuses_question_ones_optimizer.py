"""Question 2 adds a hidden layer to solve XOR; its loss is the same in every epoch."""
# expect: not-in-optimizer

# %% setup
X = torch.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]])
Y = torch.tensor([[0.0], [1], [1], [0]])

def train(net, optimizer, epochs):
    losses = []
    for _ in range(epochs):
        optimizer.zero_grad()
        loss = F.binary_cross_entropy_with_logits(net(X), Y)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses
# %% setup
model1 = nn.Linear(2, 1)
optimizer1 = torch.optim.Adam(model1.parameters(), lr=0.05)
print(train(model1, optimizer1, 5))
# %% check
model2 = nn.Sequential(nn.Linear(2, 6), nn.Tanh(), nn.Linear(6, 1))
optimizer2 = torch.optim.Adam(model1.parameters(), lr=0.05)
losses = train(model2, optimizer2, 12)
print(losses)
# %% fixed check
model2 = nn.Sequential(nn.Linear(2, 6), nn.Tanh(), nn.Linear(6, 1))
optimizer2 = torch.optim.Adam(model2.parameters(), lr=0.05)
losses = train(model2, optimizer2, 12)
print(losses)
# %% proof
losses[0] == losses[-1]
