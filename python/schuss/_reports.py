"""What was found out, as a dict, as terminal text and as a page."""

import html
import json
from typing import Any

from ._native import write_file
from ._tables import Path


class Evaluation:
    """Scores and findings. `summary` is what the command line prints with `--json`, and `repr` what it does without."""

    def __init__(self, summary: str, text: str) -> None:
        self.summary: dict[str, Any] = json.loads(summary)
        self._text = text

    def __repr__(self) -> str:
        return self._text.rstrip()


class Diagnosis(Evaluation):
    """Scores, findings and advice, with a report that Jupyter shows."""

    def __init__(self, summary: str, text: str, page: str) -> None:
        super().__init__(summary, text)
        self._page = page

    def save_report(self, path: Path) -> None:
        """Write the report, one offline HTML file."""
        write_file(path, self._page.encode())

    def _repr_html_(self) -> str:
        # The frame keeps the report's styles and the notebook's apart, and gives it no access to the notebook.
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        # Without a base of its own, its links to its sections would lead to the notebook's address.
        page = self._page.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return f'<iframe title="schuss report" sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'
