"""A 2017-style loop with Variable, .data updates and a class count from torch.max still trains correctly."""
# expect: none

# %% setup
from torch.autograd import Variable

net = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 3), nn.LogSoftmax(dim=1))
data = torch.randn(36, 5)
target = data[:, :3].argmax(1)
# %% check
for epoch in range(10):
    inputs, labels = Variable(data), Variable(target)
    net.zero_grad()
    output = net(inputs)
    loss = F.nll_loss(output, labels)
    loss.backward()
    for f in net.parameters():
        f.data.sub_(f.grad.data * 0.2)
    correct = torch.max(output.data, 1)[1].eq(labels.data).cpu().sum()
    print(loss.data.numpy(), int(correct))
