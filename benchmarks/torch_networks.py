"""The same networks in PyTorch: stock layers, fused Adam, and the data on the device."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.harness import CORES, Job
from benchmarks.workloads import LABELS, Workload

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_UPPER = [(512, 4, 2, 1), (512, 3, 1, 1)]
_LAYERS = {
    "subseg": [(128, 30, 10, 2), (256, 10, 5, 3), *_UPPER],
    "seg": [(128, 300, 100, 2), (256, 5, 2, 1), *_UPPER],
}


class CNN(nn.Module):
    def __init__(self, name: str, window: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        channels = 1
        for filters, width, stride, pool in _LAYERS[name]:
            layers.append(nn.Conv1d(channels, filters, width, stride))
            layers += [nn.MaxPool1d(pool)] * (pool > 1) + [nn.ReLU(inplace=True)]
            channels, window = filters, ((window - width) // stride + 1) // pool
        head = nn.Flatten(), nn.Linear(channels * window, 10), nn.LeakyReLU(0.1), nn.Linear(10, 1)
        self.layers = nn.Sequential(*layers, *head)
        for layer in self.layers:
            if isinstance(layer, nn.Conv1d | nn.Linear):
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        deviation, mean = torch.std_mean(x, dim=2, keepdim=True, correction=0)
        return self.layers((x - mean) / deviation.clamp(min=1e-3))[:, 0]


class LSTM(nn.Module):
    def __init__(self, attention: bool) -> None:
        super().__init__()
        self.attention, self.lstm, self.head = attention, nn.LSTM(32, 32), nn.Linear(32, 2)
        # lexjax has one bias, and initialises its last layer as Flax does.
        nn.init.zeros_(self.lstm.bias_hh_l0.requires_grad_(False))
        nn.init.normal_(self.head.weight, std=32**-0.5)

    def forward(self, x: Tensor) -> Tensor:
        x = x.permute(2, 0, 1).contiguous()
        if self.attention:
            x = x * (1 + torch.cosine_similarity(x, x.mean(0, keepdim=True), dim=2))[..., None]
        outputs = self.head(self.lstm(x)[1][0][0])
        return outputs[:, 1] - outputs[:, 0]


def _start(work: Workload, share: slice | None) -> Tensor:
    """Set PyTorch up, and return a view (subjects, start, channels, window) of every window."""
    torch.set_num_threads(1 if share else CORES)
    torch.set_flush_denormal(True)  # as XLA does
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high" if DEVICE == "cuda" else "highest")  # as JAX does
    data = torch.tensor(work.sequences(), dtype=torch.float32, device=DEVICE)
    return data.unfold(1, work.window, 1)


def _network(work: Workload, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    return (LSTM(work.model == "mla") if work.recurrent else CNN(work.model, work.window)).to(
        DEVICE
    )


def _rate(work: Workload, step: int) -> float:
    if work.recurrent:
        return 1e-3
    warmup = min(max(work.steps // 10, 1), 100)
    cosine = (1 + math.cos(math.pi * (step - warmup) / (work.steps - warmup))) / 2
    return 5e-4 * ((step + 1) / warmup if step < warmup else cosine)


def training(work: Workload, share: slice | None = None, compiled: bool = False) -> Job:
    windows, labels = _start(work, share), torch.tensor(LABELS, dtype=torch.float32, device=DEVICE)
    batch, hop = (16, 64) if work.recurrent else (32, 1)

    def fit(seed: int) -> nn.Module:
        network = _network(work, seed)
        forward = torch.compile(network) if compiled else network
        adam = torch.optim.Adam(network.parameters(), fused=True)
        trains = torch.tensor(np.flatnonzero(~work.held_out()[seed]), device=DEVICE)
        subjects = trains[torch.randint(len(trains), (work.steps, batch), device=DEVICE)]
        starts = hop * torch.randint_like(subjects, (windows.shape[1] - 1) // hop + 1)
        for step, (subject, start) in enumerate(zip(subjects, starts, strict=True)):
            adam.param_groups[0]["lr"] = _rate(work, step)
            adam.zero_grad()
            logits = forward(windows[subject, start])
            nn.functional.binary_cross_entropy_with_logits(logits, labels[subject]).backward()
            adam.step()
        return network

    def fit_all() -> list[nn.Module]:
        networks = [fit(seed) for seed in range(work.runs)[share or slice(None)]]
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        return networks

    @torch.no_grad()
    def losses(networks: list[nn.Module]) -> np.ndarray:
        return np.array([work.loss(each(windows[:, 0]).cpu().numpy()) for each in networks])

    return Job(fit_all, losses)


def scoring(work: Workload, hop: int, share: slice | None = None) -> Job:
    windows = _start(work, share)
    networks = {seed: _network(work, seed) for seed in range(work.runs)[share or slice(None)]}
    torch.backends.cudnn.allow_tf32 = False  # lexjax scores at full precision
    torch.set_float32_matmul_precision("highest")

    @torch.inference_mode()
    def score_all() -> np.ndarray:
        means = []
        for seed, network in networks.items():
            for subject in np.flatnonzero(work.held_out()[seed]):
                batches = windows[subject, ::hop].split(32 if DEVICE == "cpu" else 1024)
                means.append(torch.cat([network(x) for x in batches]).sigmoid().mean())
        return torch.stack(means).cpu().numpy()

    return Job(score_all)
