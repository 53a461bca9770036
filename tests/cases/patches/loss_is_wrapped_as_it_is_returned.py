"""A loss function hands back its value in a new `Variable`."""
# expect: graph-detached

# %% setup diff
  from torch.autograd import Variable
  net, x = nn.Linear(3, 1), torch.randn(8, 3)
  def error_of(guess):
      error = guess.square().mean()
-     return Variable(error.data, requires_grad=True)  # <- cause
+     return error
# %% check
loss = error_of(net(x))
loss.backward()
