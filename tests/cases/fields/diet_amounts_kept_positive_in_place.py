"""Amounts of five foods are fitted to nutrient targets and must not go negative."""
# expect: inplace-on-leaf
# raises: leaf Variable that requires grad

# %% setup
nutrients, need = torch.rand(5, 3), torch.tensor([2.0, 1.0, 1.5])
grams = nn.Parameter(torch.ones(5))

def project(p):
    p.clamp_(min=0)  # <- cause
# %% fixed setup
nutrients, need = torch.rand(5, 3), torch.tensor([2.0, 1.0, 1.5])
grams = nn.Parameter(torch.ones(5))

def project(p):
    p.data.clamp_(min=0)
# %% check
opt = torch.optim.Adam([grams], lr=0.1)
for it in range(10):
    opt.zero_grad()
    F.mse_loss(grams @ nutrients, need).backward()
    opt.step()
    project(grams)
