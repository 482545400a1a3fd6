"""Copies the submission into a checkout of the course's project branch, ready for a pull request.

Each topic goes to TOPIC/ID, beside `common` and the workspace's files. Nothing of the course's or
of anybody else's is changed. Run it again to replace an earlier copy that has been committed.
"""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parents[2]
WORKSPACE_FILES = ["Cargo.toml", "Cargo.lock"]
# The course has files of these names, so ours go beside the shared crate.
MOVED = {"README.md": "common/OVERVIEW.md", "LICENSE": "common/LICENSE"}
# Copied only where the course has none.
SETTINGS = [".gitignore", ".rustfmt.toml", ".clang-format", ".ruff.toml"]


def git(folder: Path, *arguments: str) -> str:
    """The output of git in `folder`."""
    ran = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=False)
    if ran.returncode != 0:
        sys.exit(f"error: {folder}: {ran.stderr.decode().strip()}")
    return ran.stdout.decode()


def topics(files: list[PurePosixPath]) -> tuple[list[str], str]:
    """The folders of the topics, and the id that they have here."""
    crates = [path.parts for path in files if path.name == "Cargo.toml" and len(path.parts) == 3]
    return [parts[0] for parts in crates], crates[0][1]


def left_out(folders: list[str], names: list[str]) -> list[str]:
    """The folders of the topics that `names` does not choose. No names choose all."""
    forms = {folder: {folder, *folder.split("_", 1)} for folder in folders}
    for name in names:
        if not any(name in own for own in forms.values()):
            sys.exit(f"error: there is no topic {name}; there are {', '.join(folders)}")
    return [folder for folder in folders if names and forms[folder].isdisjoint(names)]


def without_topics(text: str, absent: list[str]) -> str:
    """A page with no table rows that start with the `absent` topics, and no links to them."""
    for folder in absent:
        text = re.sub(rf"(?m)^\| !\[[^]]*\]\((\.\./)?{folder}/.*\n", "", text)
        text = re.sub(rf"\[([^]]*)\]\((?:\.\./)*{folder}/[^)]*\)", r"\1", text)
    return text


def rewritten_manifest(text: str, members: str, absent: list[str]) -> str:
    """The workspace with these `members`, and with no profiles for the `absent` topics."""
    for folder in absent:
        text = re.sub(rf"\[profile\.dev\.package\.{folder.split('_', 1)[1]}\]\n(.+\n)+\n", "", text)
    return re.sub(r"members = \[[^]]*\]", members, text)


def destination(path: PurePosixPath, old: str, new: str, with_tests: bool) -> str | None:
    """Where a file of ours goes, if anywhere."""
    if "tests" in path.parts and not with_tests:
        return None
    if path.parts[0] == "common" or str(path) in WORKSPACE_FILES:
        return str(path)
    if path.parts[1:2] == (old,):
        return str(PurePosixPath(path.parts[0], new, *path.parts[2:]))
    return MOVED.get(str(path))


def rewritten_page(name: str, text: str, old: str, new: str, with_tests: bool) -> str:
    """A page of Markdown whose links work in its new place."""
    text = text.replace(f"/{old}", f"/{new}")
    if name == "README.md":
        text = re.sub(r"\]\((?!\w+:|#|LICENSE)", "](../", text)
    if not with_tests:
        text = re.sub(r"\[([^]]*)\]\((?:[^)]*/)?tests/[^)]*\)", r"\1", text)
    return text


def check_replaceable(course: Path, owned: list[str], members: str) -> None:
    """Refuses to replace anything but a committed copy under the same id."""
    present = [name for name in owned if (course / name).exists() or (course / name).is_symlink()]
    if not present:
        return
    manifest = course / "Cargo.toml"
    if not manifest.is_file() or members not in manifest.read_text():
        sys.exit(
            f"error: {course / present[0]} exists, and is no earlier copy under this id, of these topics"
        )
    if git(course, "status", "--porcelain", "--untracked-files=all", "--", *present):
        sys.exit(f"error: {course}: the earlier copy has changes; commit or remove them first")


def main() -> None:
    """Makes the copy."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("course", type=Path, help="the top of the checkout")
    parser.add_argument("id", help="the submitter's id, which names the folders")
    parser.add_argument("--no-tests", action="store_true", help="leave out every tests/ folder")
    parser.add_argument(
        "--topics",
        nargs="+",
        default=[],
        metavar="TOPIC",
        help="copy only these, each as 05, seq_align or 05_seq_align",
    )
    args = parser.parse_args()
    if not re.fullmatch(r"\w[\w.-]*", args.id):
        parser.error("an id has letters, digits, '_', '.' and '-' only")
    course = args.course.resolve()
    if course == ROOT or Path(git(course, "rev-parse", "--show-toplevel").strip()) != course:
        sys.exit(f"error: {course} is not the top of a checkout of the course")

    files = [PurePosixPath(name) for name in git(ROOT, "ls-files", "-z").split("\0") if name]
    folders, old = topics(files)
    absent = left_out(folders, args.topics)
    if not any((course / folder).is_dir() for folder in folders):
        sys.exit(f"error: {course} has no folder such as {folders[0]}; is it the project branch?")
    folders = [folder for folder in folders if folder not in absent]
    files = [path for path in files if path.parts[0] not in absent]
    crates = [*(f"{folder}/{args.id}" for folder in folders), "common"]
    # By name, since the same id may have a folder without Rust in another topic.
    members = "members = [\n" + "".join(f'    "{crate}",\n' for crate in crates) + "]"
    check_replaceable(course, crates + WORKSPACE_FILES, members)
    if stale := [crate for crate in crates if (course / crate).exists()]:
        git(course, "rm", "-r", "--quiet", "--", *stale)

    for path in files:
        is_wanted_setting = str(path) in SETTINGS and not (course / path).exists()
        name = (
            str(path) if is_wanted_setting else destination(path, old, args.id, not args.no_tests)
        )
        if name is None:
            continue
        target = course / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, target)
        if path.suffix == ".md":
            page = without_topics(target.read_text(encoding="utf-8"), absent)
            page = rewritten_page(str(path), page, old, args.id, not args.no_tests)
            target.write_text(page, encoding="utf-8")
    manifest = course / "Cargo.toml"
    manifest.write_text(rewritten_manifest(manifest.read_text(), members, absent))
    print(f"Copied {len(folders)} topics and common into {course}; review with `git status`.")


if __name__ == "__main__":
    main()
