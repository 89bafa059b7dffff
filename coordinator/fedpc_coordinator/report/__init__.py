"""The files that go beside result.json: the report, and a brain study's matrices and picture."""

from fedpc_coordinator.report.outputs import REPORT, check_atlas, report_html, write_outputs

__all__ = ["REPORT", "check_atlas", "report_html", "write_outputs"]
