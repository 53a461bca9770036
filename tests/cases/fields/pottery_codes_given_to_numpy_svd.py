"""Embeddings of pottery shards are projected to two dimensions for a map."""
# expect: needs-detach
# raises: Can't call numpy() on Tensor that requires grad
# verdict: unknown

# %% setup
import numpy as np
encoder, shards = nn.Linear(10, 5), torch.randn(30, 10)

def pca(points):
    points = points.cpu().numpy()  # <- cause
    centred = points - points.mean(0)
    return centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
# %% fixed setup
import numpy as np
encoder, shards = nn.Linear(10, 5), torch.randn(30, 10)

def pca(points):
    points = points.detach().cpu().numpy()
    centred = points - points.mean(0)
    return centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
# %% check
encoder.eval()
print(pca(encoder(shards))[:3])
