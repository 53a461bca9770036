"""A ResNet-18 with the names of timm's checkpoints. timm itself needs a torchvision that was built for this torch."""

from torch import nn


class Block(nn.Module):
    def __init__(self, given, width):
        super().__init__()
        stride = width // given
        self.conv1, self.bn1 = nn.Conv2d(given, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        narrowing = (nn.Conv2d(given, width, 1, stride, bias=False), nn.BatchNorm2d(width)) if stride > 1 else ()
        self.downsample = nn.Sequential(*narrowing)

    def forward(self, x):
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


class ResNet18(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        widths = ((64, 64), (64, 128), (128, 256), (256, 512))
        stages = (nn.Sequential(Block(given, width), Block(width, width)) for given, width in widths)
        self.layer1, self.layer2, self.layer3, self.layer4 = stages
        self.fc = nn.Linear(512, classes)

    def forward(self, x):
        x = nn.functional.max_pool2d(self.bn1(self.conv1(x)).relu(), 3, 2, 1)
        return self.fc(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean((2, 3)))
