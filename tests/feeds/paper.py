"""The statements that the RoSeS paper prints, read from the paper itself."""

import re

from tests.conftest import skip_outside_ci


def paper_statements(outside_data):
    """By the name that each one defines, and "subscription"."""
    papers = sorted((outside_data.parent / "seeds").glob("001*"))
    if not papers:
        skip_outside_ci(f"the RoSeS paper is not in {outside_data.parent / 'seeds'}")
    blocks = [block.strip() for block in re.findall(r"```(.*?)```", papers[0].read_text(encoding="utf-8"), re.S)]
    return {block.split()[2] if block.startswith("CREATE") else "subscription": block for block in blocks}
