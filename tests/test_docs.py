"""Run the guides as a reader would."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import fastfb

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"(?:Save this as `(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", ["python", "maps", "gymnasium", "logs", "task-files", "requirements"])
def test_every_example_works(cli, discrete_file, private_cache, page):
    private_cache.mkdir(parents=True)
    shutil.copy(discrete_file, private_cache / f"discrete-{fastfb.__version__}.safetensors")
    names, examples = {}, 0
    for file, language, text in BLOCK.findall((ROOT / "docs" / f"{page}.md").read_text()):
        examples += language in ("python", "sh")
        if file:
            Path(file).write_text(text)
        elif language == "python":
            exec(text, names)
        elif language == "sh":
            for line in filter(None, text.splitlines()):
                result = cli("", *shlex.split(line)[1:])
                assert result.status == 0, (line, result)
    assert examples


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
