"""The effective batch grows from one to three to five microbatches, with the ragged end of each epoch flushed."""
# expect: none

# %% setup
tickets = torch.randn(340, 8)
queue = (tickets @ torch.randn(8, 4) + torch.randn(340, 4)).argmax(1)
net = nn.Sequential(nn.Linear(8, 14), nn.GELU(), nn.Linear(14, 4))
# %% check
opt = torch.optim.Adam(net.parameters(), lr=2e-3)
for epoch in range(110):
    window = 1 if epoch < 60 else 3 if epoch < 90 else 5
    batches = torch.randperm(340).split(16)
    for index, rows in enumerate(batches, 1):
        loss = F.cross_entropy(net(tickets[rows]), queue[rows])
        (loss / window).backward()
        if index % window == 0 or index == len(batches):
            nn.utils.clip_grad_norm_(net.parameters(), 1.0)
            opt.step()
            opt.zero_grad(set_to_none=False)
    if epoch % 22 == 21:
        print(f"epoch {epoch}: {loss.item():.3f}")
