"""One rank of bench/gloo.py: gloo_rank.py WORKLOAD RAILS FOLDER, with RANK and WORLD_SIZE set.

It sleeps in each step for as many seconds as the file FOLDER/sleepRANK holds.
"""
import datetime
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch  # type: ignore[import]
import torch.distributed as dist  # type: ignore[import]

WORKLOAD, RAILS, FOLDER = sys.argv[1], int(sys.argv[2]), sys.argv[3]
RANK, HOSTS = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
TIMEOUT = datetime.timedelta(seconds=300)
WIDTH = 256


def allreduce_on_each_rail(store: dist.Store) -> Callable[[], None]:
    groups = []
    for rail in range(RAILS):
        options = dist.ProcessGroupGloo._Options()
        options._devices = [dist.ProcessGroupGloo.create_device(interface=f"rail{rail}")]
        options._timeout = TIMEOUT
        groups.append(dist.ProcessGroupGloo(dist.PrefixStore(str(rail), store), RANK, HOSTS,
                                            options))
    tensors = [torch.zeros(3 << 20) for _ in groups]

    def step() -> None:
        time.sleep(1)
        for work in [group.allreduce([tensor]) for group, tensor in zip(groups, tensors)]:
            work.wait()
    return step


def train_transformer(store: dist.Store) -> Callable[[], None]:
    os.environ["GLOO_SOCKET_IFNAME"] = ",".join(f"rail{rail}" for rail in range(RAILS))
    dist.init_process_group("gloo", store=store, rank=RANK, world_size=HOSTS, timeout=TIMEOUT)
    model: torch.nn.Module = torch.nn.Sequential(*(
        torch.nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, 0, batch_first=True)
        for _ in range(5 if WORKLOAD == "ddp" else 3)))
    if WORKLOAD == "ddp":
        model = torch.nn.parallel.DistributedDataParallel(model, bucket_cap_mb=4)
    else:
        from torch.distributed.fsdp import fully_shard  # type: ignore[import]
        mesh = dist.device_mesh.init_device_mesh("cpu", (HOSTS,))
        for part in *model.children(), model:
            fully_shard(part, mesh=mesh)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)

    def step() -> None:
        optimizer.zero_grad()
        model(torch.randn(4, 64, WIDTH)).square().mean().backward()
        optimizer.step()
    return step


def main() -> None:
    torch.set_num_threads(1)
    prepare = allreduce_on_each_rail if WORKLOAD == "rails" else train_transformer
    step, delay = prepare(dist.FileStore(f"{FOLDER}/store", HOSTS)), Path(FOLDER, f"sleep{RANK}")
    step()
    print("ready", flush=True)
    while True:
        if delay.exists():
            time.sleep(float(delay.read_text() or 0))
        began = time.time()
        step()
        if not RANK:
            print(f"step {began:.2f} {time.time() - began:.2f}", file=sys.stderr, flush=True)


main()
