"""Learned task weights, after Kendall and Gal, are still zero at the end of training."""
# expect: not-in-optimizer

# %% setup
class Balanced(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.log_var = nn.Parameter(torch.zeros(n))

    def forward(self, errors):
        return (errors * (-self.log_var).exp() + self.log_var).sum()

def make_job():
    model, criterion = nn.Linear(5, 2), Balanced(2)
    return dict(model=model, criterion=criterion, opt=torch.optim.Adam(model.parameters(), lr=0.02))

job = make_job()
# %% fixed setup
class Balanced(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.log_var = nn.Parameter(torch.zeros(n))

    def forward(self, errors):
        return (errors * (-self.log_var).exp() + self.log_var).sum()

def make_job():
    model, criterion = nn.Linear(5, 2), Balanced(2)
    return dict(model=model, criterion=criterion, opt=torch.optim.Adam([*model.parameters(), criterion.log_var], lr=0.02))

job = make_job()
# %% check
for x in torch.randn(12, 20, 5):
    errors = (job["model"](x) - x[:, :2] * torch.tensor([1.0, 5.0])).square().mean(0)
    job["opt"].zero_grad()
    job["criterion"](errors).backward()
    job["opt"].step()
# %% proof
not job["criterion"].log_var.any()
