"""Inverse kinematics of a three-link arm by gradient descent on the joint angles stops at the first backward."""
# expect: graph-detached
# raises: does not require grad

# %% setup
def link_transform(angle, length):
    c, s = torch.cos(angle), torch.sin(angle)
    return torch.tensor([[c, -s, length * c], [s, c, length * s], [0.0, 0.0, 1.0]])  # <- cause

def gripper_position(angles, lengths=(0.5, 0.4, 0.2)):
    pose = torch.eye(3)
    for angle, length in zip(angles, lengths):
        pose = pose @ link_transform(angle, length)
    return pose[:2, 2]

goal = torch.tensor([0.4, 0.7])
# %% fixed setup
def link_transform(angle, length):
    c, s = torch.cos(angle), torch.sin(angle)
    return torch.stack([torch.stack([c, -s, length * c]), torch.stack([s, c, length * s]), torch.tensor([0.0, 0.0, 1.0])])

def gripper_position(angles, lengths=(0.5, 0.4, 0.2)):
    pose = torch.eye(3)
    for angle, length in zip(angles, lengths):
        pose = pose @ link_transform(angle, length)
    return pose[:2, 2]

goal = torch.tensor([0.4, 0.7])
# %% check
joints = torch.tensor([0.1, 0.2, 0.3], requires_grad=True)
opt = torch.optim.Adam([joints], lr=0.05)
for it in range(25):
    print("degrees", joints.detach().rad2deg().numpy().round(1))
    miss = (gripper_position(joints) - goal).square().sum()
    opt.zero_grad()
    miss.backward()
    opt.step()
