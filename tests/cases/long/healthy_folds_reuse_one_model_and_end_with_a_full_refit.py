"""Four folds reset one model and stop early on a plateau; a last run refits on all the data."""
# expect: none

# %% setup
import copy

patients = torch.randn(220, 6)
relapse = (patients @ torch.randn(6) + torch.randn(220) > 0).float()
net = nn.Sequential(nn.Linear(6, 10), nn.ReLU(), nn.Dropout(0.1), nn.Linear(10, 1))
fresh = copy.deepcopy(net.state_dict())

def risk(rows):
    return F.binary_cross_entropy_with_logits(net(patients[rows])[:, 0], relapse[rows])

def fit(train, held_out, epochs):
    net.load_state_dict(fresh)
    opt = torch.optim.Adam(net.parameters(), lr=3e-3)
    best, best_epoch = float("inf"), 0
    for epoch in range(epochs):
        net.train()
        for rows in train[torch.randperm(len(train))].split(16):
            opt.zero_grad()
            risk(rows).backward()
            opt.step()
        if held_out is not None:
            net.eval()
            with torch.inference_mode():
                score = risk(held_out).item()
            if score < best:
                best, best_epoch = score, epoch
            elif epoch - best_epoch >= 15:
                break
    return best_epoch + 1
# %% check
folds = torch.randperm(220).chunk(4)
lengths = [fit(torch.cat(folds[:k] + folds[k + 1:]), folds[k], 60) for k in range(4)]
fit(torch.arange(220), None, sum(lengths) // 4)
print(lengths, f"{risk(torch.arange(220)).item():.3f}")
