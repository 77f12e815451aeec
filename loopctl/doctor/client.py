from loopctl.hosts.claude.client import is_installed, is_signed_in

__all__ = ["is_installed", "is_signed_in"]
