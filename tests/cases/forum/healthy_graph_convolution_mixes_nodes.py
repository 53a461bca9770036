"""In a GCN the rows are meant to reach one another; only some nodes are labelled."""
# expect: none

# %% setup
group = torch.arange(40) % 2
A = (torch.rand(40, 40) < torch.where(group[:, None] == group, 0.25, 0.02)).float()
A = ((A + A.T + torch.eye(40)) > 0).float()
A = A / A.sum(1, keepdim=True)
feats = torch.randn(40, 6) + 0.5 * group[:, None]
class GCN(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Linear(6, 12), nn.Linear(12, 2)
    def forward(self, x):
        x = F.dropout(F.relu(A @ self.a(x)), 0.3, training=self.training)
        return F.log_softmax(A @ self.b(x), dim=1)
gcn = GCN()
# %% check
opt = torch.optim.Adam(gcn.parameters(), lr=0.02, weight_decay=5e-4)
for epoch in range(40):
    opt.zero_grad()
    F.nll_loss(gcn(feats)[:14], group[:14]).backward()
    opt.step()
gcn.eval()
print((gcn(feats).argmax(1) == group)[14:].float().mean().item())
