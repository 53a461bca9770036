"""Three genes are picked by one-hot Gumbel draws whose soft relaxation carries the gradient."""
# expect: none

# %% setup
expression = torch.randn(48, 10)
tissue = (expression[:, 2] + expression[:, 7] > 0).long()
preference, classifier = nn.Parameter(torch.zeros(3, 10)), nn.Linear(3, 2)
# %% check
opt = torch.optim.Adam([preference, *classifier.parameters()], lr=0.05)
for step in range(12):
    panel = F.gumbel_softmax(preference, tau=max(0.5, 2 * 0.9**step), hard=True)
    loss = F.cross_entropy(classifier(expression @ panel.T), tissue)
    opt.zero_grad()
    loss.backward()
    opt.step()
print(preference.argmax(1).tolist())
