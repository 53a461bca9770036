"""A help-desk router sums the loss over a ticket's sentences and fails on the second ticket."""
# expect: state-carried-over
# raises: backward through the graph a second time

# %% setup
net, tickets = nn.Linear(7, 3), torch.randn(5, 4, 7)
opt = torch.optim.Adagrad(net.parameters(), lr=0.1)
# %% check
loss = 0
for n, ticket in enumerate(tickets):
    for sentence in ticket:
        loss += F.cross_entropy(net(sentence), torch.tensor(n % 3))  # <- cause
    opt.zero_grad()
    loss.backward()
    opt.step()
# %% fixed check
loss = 0
for n, ticket in enumerate(tickets):
    loss = 0
    for sentence in ticket:
        loss += F.cross_entropy(net(sentence), torch.tensor(n % 3))
    opt.zero_grad()
    loss.backward()
    opt.step()
