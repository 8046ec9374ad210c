from measure.wrong_ids import shifted

__all__ = ["shifted"]
