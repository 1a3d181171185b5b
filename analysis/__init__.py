"""Evidence about rewards: what one will teach, how it can be gamed, and how judges compare."""

from rewardlab.analysis.auditing.auditor import audit
from rewardlab.analysis.auditing.findings import Finding
from rewardlab.analysis.auditing.report import Audit
from rewardlab.analysis.probes.assertion import assert_not_hackable
from rewardlab.analysis.probes.probe import Probe

__all__ = ["Audit", "Finding", "Probe", "assert_not_hackable", "audit"]
