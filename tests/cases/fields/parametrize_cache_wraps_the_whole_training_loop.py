"""A positive weight matrix is cached to speed up an unrolled model; training now fails at its second step."""
# expect: graph-reused
# raises: backward through the graph a second time

# %% setup
from torch.nn.utils import parametrize

class Stochastic(nn.Module):
    def forward(self, raw):
        return raw.softmax(0)  # <- cause

migration = nn.Linear(4, 4, bias=False)
parametrize.register_parametrization(migration, "weight", Stochastic())
census = torch.rand(6, 4).softmax(1)

def forecast_error():
    people, error = census[0], 0
    for counted in census[1:]:
        people = migration(people)  # <- cause
        error = error + (people - counted).square().sum()
    return error
# %% check
opt = torch.optim.Adam(migration.parameters(), lr=0.05)
with parametrize.cached():  # <- cause
    for step in range(6):
        opt.zero_grad()
        forecast_error().backward()
        opt.step()
# %% fixed check
opt = torch.optim.Adam(migration.parameters(), lr=0.05)
for step in range(6):
    with parametrize.cached():
        opt.zero_grad()
        forecast_error().backward()
        opt.step()
