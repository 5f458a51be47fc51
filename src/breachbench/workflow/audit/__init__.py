"""Audits: our scenarios against a user's own workflow or repository."""

from breachbench.workflow.audit.tasks import attack_classes, audit_tasks

__all__ = ["attack_classes", "audit_tasks"]
