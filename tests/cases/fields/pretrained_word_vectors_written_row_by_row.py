"""Known word vectors are copied into an embedding layer before training; the copy raises an error."""
# expect: inplace-on-leaf
# raises: leaf Variable that requires grad

# %% setup
import numpy as np

vocab = ["<pad>", "good", "bad", "film", "plot", "zzz"]
glove = {word: np.random.randn(5).astype("float32") for word in vocab[1:5]}

class Sentiment(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.fc = nn.Embedding(len(vocab), 5, padding_idx=0), nn.Linear(5, 2)
        self.fc.bias.data.zero_()

    def load_vectors(self, vectors):
        for index, word in enumerate(vocab):
            if word in vectors:
                self.embedding.weight[index] = torch.from_numpy(vectors[word])  # <- cause

    def forward(self, ids):
        return self.fc(self.embedding(ids).mean(1))
# %% fixed setup
import numpy as np

vocab = ["<pad>", "good", "bad", "film", "plot", "zzz"]
glove = {word: np.random.randn(5).astype("float32") for word in vocab[1:5]}

class Sentiment(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.fc = nn.Embedding(len(vocab), 5, padding_idx=0), nn.Linear(5, 2)
        self.fc.bias.data.zero_()

    def load_vectors(self, vectors):
        for index, word in enumerate(vocab):
            if word in vectors:
                self.embedding.weight.data[index] = torch.from_numpy(vectors[word])

    def forward(self, ids):
        return self.fc(self.embedding(ids).mean(1))
# %% check
model = Sentiment()
model.load_vectors(glove)
reviews, stars = torch.tensor([[1, 3, 0], [2, 4, 5]]), torch.tensor([1, 0])
opt = torch.optim.Adam(model.parameters(), lr=0.02)
for epoch in range(5):
    opt.zero_grad()
    F.cross_entropy(model(reviews), stars).backward()
    opt.step()
