"""A Dice term is added to cross-entropy for organ segmentation; the result is the same for any Dice weight."""
# expect: graph-detached

# %% setup
def soft_dice(prob, mask):
    return (2 * (prob * mask).sum() + 1) / (prob.sum() + mask.sum() + 1)

class DiceCE(nn.Module):
    def forward(self, logits, organs):
        probs = logits.softmax(1)
        scores = [soft_dice(probs[:, k], (organs == k).float()) for k in range(1, 3)]
        self.dice = 1 - torch.FloatTensor(scores).mean()  # <- cause
        return F.cross_entropy(logits, organs) + 2.0 * self.dice

ct = torch.randn(4, 1, 10, 10)
organs = torch.bucketize(ct[:, 0], torch.tensor([0.5, 1.2]))
seg, criterion = nn.Sequential(nn.Conv2d(1, 6, 3, padding=1), nn.ReLU(), nn.Conv2d(6, 3, 1)), DiceCE()
# %% fixed setup
def soft_dice(prob, mask):
    return (2 * (prob * mask).sum() + 1) / (prob.sum() + mask.sum() + 1)

class DiceCE(nn.Module):
    def forward(self, logits, organs):
        probs = logits.softmax(1)
        scores = [soft_dice(probs[:, k], (organs == k).float()) for k in range(1, 3)]
        self.dice = 1 - torch.stack(scores).mean()
        return F.cross_entropy(logits, organs) + 2.0 * self.dice

ct = torch.randn(4, 1, 10, 10)
organs = torch.bucketize(ct[:, 0], torch.tensor([0.5, 1.2]))
seg, criterion = nn.Sequential(nn.Conv2d(1, 6, 3, padding=1), nn.ReLU(), nn.Conv2d(6, 3, 1)), DiceCE()
# %% check
opt = torch.optim.Adam(seg.parameters(), lr=0.02)
for epoch in range(8):
    opt.zero_grad()
    loss = criterion(seg(ct), organs)
    loss.backward()
    opt.step()
    print(f"loss {loss.item():.3f} dice {1 - criterion.dice.item():.3f}")
# %% proof
not criterion.dice.requires_grad
