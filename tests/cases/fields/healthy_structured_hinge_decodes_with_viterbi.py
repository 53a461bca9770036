"""Viterbi runs in NumPy to find the best wrong tagging; the loss scores that path again with live tensors."""
# expect: none

# %% setup
import numpy as np

emit, moves = nn.Linear(5, 3), nn.Parameter(torch.zeros(3, 3))
sentence, gold = torch.randn(9, 5), torch.randint(3, (9,))

def viterbi(scores, moves):
    best, back = scores[0], []
    for row in scores[1:]:
        options = best[:, None] + moves
        back.append(options.argmax(0))
        best = options.max(0) + row
    path = [int(np.argmax(best))]
    for pointers in reversed(back):
        path.append(int(pointers[path[-1]]))
    return torch.tensor(path[::-1])

def path_score(scores, path):
    return scores.gather(1, path[:, None]).sum() + moves[path[:-1], path[1:]].sum()
# %% check
opt = torch.optim.SGD([moves, *emit.parameters()], lr=0.02)
for _ in range(6):
    scores = emit(sentence)
    rival = viterbi((scores + 1 - F.one_hot(gold, 3)).detach().numpy(), moves.detach().numpy())
    loss = F.relu(path_score(scores, rival) + (rival != gold).sum() - path_score(scores, gold))
    opt.zero_grad()
    loss.backward()
    opt.step()
