from loopctl.report.formats.ci import annotation

__all__ = ["annotation"]
