"""The form of a function that is one action, with its Ask first box."""

from functools import cached_property

from builder.functions.base import BaseFunction, SingleFunction
from builder.functions.forms.base import FunctionForm


class ApprovalForm(FunctionForm):
    """Sets a `SingleFunction`'s `confirm` from the box.

    A hidden "false" is posted before the box's "true". So a post that has neither does not switch
    approval off.
    """

    # False for a kind whose result the asker gives. It has no Ask first and no fixed values.
    is_carried_out = True
    # Whether a new function's box starts ticked.
    starts_asking = True

    @cached_property
    def shows_asking(self) -> bool:
        """Whether the dialog opens with the box ticked."""
        if self.before:
            return bool(self.before.actions()[0].asks_first)
        return self.starts_asking

    def function(self) -> BaseFunction:
        function = super().function()
        if self.is_carried_out and isinstance(function, SingleFunction):
            function.confirm = self._confirm(function)
        return function

    def _confirm(self, function: SingleFunction) -> bool | None:
        action = function.action()
        saved: bool | None = None
        # What was said of one method does not hold for another.
        if self.before and self.before.action().method == action.method:
            saved = self.before.confirm
        asks = {"true": True, "false": False}.get(self.data.get("function-asks", ""))
        if asks is None or asks == saved:
            return saved
        if asks == action.asks_first:
            return None
        return asks
