"""A critic is fitted on logged data first; the first update that includes the actor fails."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
states, actions = torch.randn(400, 3), 2 * torch.rand(400, 1) - 1
rewards = -(actions - states[:, :1].tanh()).square()
actor, critic = nn.Sequential(nn.Linear(3, 1), nn.Tanh()), nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 1))
actor_opt, critic_opt = torch.optim.Adam(actor.parameters(), 3e-3), torch.optim.Adam(critic.parameters(), 5e-3)
# %% check
for update in range(1700):
    rows = torch.randint(400, (32,))
    s = states[rows]
    critic_loss = F.mse_loss(critic(torch.cat([s, actions[rows]], 1)), rewards[rows])
    actor_turn = update >= 1400 and update % 2 == 0
    if actor_turn:
        actor_loss = -critic(torch.cat([s, actor(s)], 1)).mean()
    critic_opt.zero_grad()
    critic_loss.backward()
    critic_opt.step()  # <- cause
    if actor_turn:
        actor_opt.zero_grad()
        actor_loss.backward()
        actor_opt.step()
# %% fixed check
for update in range(1700):
    rows = torch.randint(400, (32,))
    s = states[rows]
    critic_loss = F.mse_loss(critic(torch.cat([s, actions[rows]], 1)), rewards[rows])
    actor_turn = update >= 1400 and update % 2 == 0
    critic_opt.zero_grad()
    critic_loss.backward()
    critic_opt.step()
    if actor_turn:
        actor_loss = -critic(torch.cat([s, actor(s)], 1)).mean()
        actor_opt.zero_grad()
        actor_loss.backward()
        actor_opt.step()
