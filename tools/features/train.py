"""Distil a larger feature network from EdgeFace-XS, from scratch, on a GPU if there is one."""

import time
from collections.abc import Callable
from pathlib import Path

import click
import torch
from torch import Tensor, nn

from tools.features.lessons import Crops, Lessons, as_input
from tools.features.spoil import Door
from tools.features.student import Shape, Student
from tools.features.teacher import load_teacher
from tools.networks.fit import Optimiser, save, seed

BATCH = 1024
WARM_UP_STEPS = 100
CHECKPOINT_S = 60


def features_by(student: nn.Module, batch: Tensor) -> Tensor:
    with torch.autocast(batch.device.type, torch.bfloat16):
        return student(batch).float()


def loss_of(features: Tensor, targets: Tensor) -> Tensor:
    return (features - targets).square().sum(1).mean()


def verified(describe: Callable[[Tensor], Tensor], checks: Crops, door: Door) -> str:
    """The share of pairs of one person that score above all but 0.1% of other pairs: clean, and with one spoiled."""
    seed(0)
    clean = checks.pixels[: len(checks.pixels) // 16 * 16] / 255
    people = checks.people[: len(clean)]
    same = people[:, None] == people
    distinct = ~torch.eye(len(clean), dtype=torch.bool, device=clean.device)
    with torch.no_grad():
        enrolled, spoiled = (
            nn.functional.normalize(torch.cat([describe(part) for part in faces.split(256)]))
            for faces in (clean, door.camera(door.scene(clean)))
        )
    shares = []
    for scores in (enrolled @ enrolled.T, enrolled @ spoiled.T):
        others = scores[~same]
        threshold = others.topk(len(others) // 1000).values[-1]
        shares.append((scores[same & distinct] > threshold).float().mean())
    return f"clean {shares[0]:.1%}, spoiled {shares[1]:.1%}"


@click.command()
@click.option("--teacher", type=Path, required=True)
@click.option("--minutes", type=float, required=True, help="The learning rate falls to zero over this time.")
@click.argument("work", type=Path)
def main(teacher: Path, minutes: float, work: Path) -> None:
    """Train on WORK/train-N.npz, and write WORK/student.pt. A run resumes from WORK/checkpoint.pt."""
    seed(0)
    on_gpu = torch.cuda.is_available()
    device = torch.device("cuda" if on_gpu else "cpu")
    torch.backends.cudnn.benchmark = True
    lessons = Lessons(Crops.read(sorted(work.glob("train-*.npz")), device), load_teacher(teacher), compiled=on_gpu)
    student = Student(Shape()).to(device, memory_format=torch.channels_last)
    optimiser, step, spent_s = Optimiser(student), 0, 0.0
    checkpoint = work / "checkpoint.pt"
    if checkpoint.exists():
        weights, optimiser_state, step, spent_s = torch.load(checkpoint, device)
        student.load_state_dict(weights)
        optimiser.restore(optimiser_state)
    seed(step)
    runner = torch.compile(student) if on_gpu else student

    def backward() -> Tensor:
        faces, targets = lessons.batch(BATCH)
        student.zero_grad()
        loss = loss_of(features_by(runner, faces), targets)
        loss.backward()
        return loss

    backward()  # compiling is not timed
    saved_s = spent_s
    while spent_s < 60 * minutes:
        started_s = time.monotonic()
        loss = backward()
        step += 1
        optimiser.step(pace=min(step / WARM_UP_STEPS, 1 - spent_s / (60 * minutes)))
        spent_s += time.monotonic() - started_s
        if spent_s - saved_s > CHECKPOINT_S:
            saved_s = spent_s
            save((student.state_dict(), optimiser.state(), step, spent_s), checkpoint)
            print(f"step {step}: loss {loss.item():.4f}, {spent_s:.0f} s", flush=True)
    student.eval()
    save({name: weight.half() for name, weight in student.state_dict().items()}, work / "student.pt")
    checks = Crops.read([work / "check.npz"], device)
    print(f"{step} steps:", verified(lambda faces: features_by(student, as_input(faces)), checks, lessons.door))
    print("the teacher:", verified(lessons.targets, checks, lessons.door))


if __name__ == "__main__":
    main()
