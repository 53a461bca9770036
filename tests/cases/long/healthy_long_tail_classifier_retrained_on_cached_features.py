"""After joint training the features are cached without a graph, and only the classifier is retrained, balanced."""
# expect: none

# %% setup
label = torch.multinomial(torch.tensor([0.7, 0.2, 0.07, 0.03]), 500, True)
photos = torch.randn(4, 8)[label] + torch.randn(500, 8)
body, head = nn.Sequential(nn.Linear(8, 12), nn.ReLU()), nn.Linear(12, 4)
# %% check
opt = torch.optim.SGD([*body.parameters(), *head.parameters()], lr=0.02, momentum=0.9)
for epoch in range(90):
    for rows in torch.randperm(500).split(32):
        opt.zero_grad()
        F.cross_entropy(head(body(photos[rows])), label[rows]).backward()
        opt.step()
with torch.no_grad():
    features = body(photos)
head.reset_parameters()
opt = torch.optim.Adam(head.parameters(), lr=5e-3)
chance = 1 / label.bincount()[label]
for epoch in range(55):
    for rows in torch.multinomial(chance, 500, True).split(32):
        opt.zero_grad()
        F.cross_entropy(head(features[rows]), label[rows]).backward()
        opt.step()
right = head(features).argmax(1) == label
print([round(right[label == k].float().mean().item(), 2) for k in range(4)])
