"""Every example's loss goes into a heap so that the hardest can be inspected; memory climbs through the epoch."""
# expect: graph-kept-alive
# verdict: not-learning

# %% setup
import heapq
from dataclasses import dataclass, field

@dataclass(order=True)
class Example:
    key: float
    index: int
    logits: torch.Tensor = field(compare=False)

heap = []
def remember(i, loss, logits):
    heapq.heappush(heap, Example(-loss.item(), i, logits.cpu().clone()))  # <- cause

net = nn.Sequential(nn.Linear(6, 12), nn.ReLU(), nn.Linear(12, 3))
opt = torch.optim.SGD(net.parameters(), lr=0.03)
# %% fixed setup
import heapq
from dataclasses import dataclass, field

@dataclass(order=True)
class Example:
    key: float
    index: int
    logits: torch.Tensor = field(compare=False)

heap = []
def remember(i, loss, logits):
    heapq.heappush(heap, Example(-loss.item(), i, logits.detach().cpu().clone()))

net = nn.Sequential(nn.Linear(6, 12), nn.ReLU(), nn.Linear(12, 3))
opt = torch.optim.SGD(net.parameters(), lr=0.03)
# %% check
for i, x in enumerate(torch.randn(70, 1, 6)):
    logits = net(x)
    loss = F.cross_entropy(logits, x[:, :3].argmax(1))
    opt.zero_grad()
    loss.backward()
    opt.step()
    remember(i, loss, logits)
print([e.index for e in heapq.nsmallest(3, heap)])
# %% proof
heap[0].logits.grad_fn is not None
