"""The addresses of the account pages."""

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView, PasswordResetConfirmView
from django.urls import path, reverse_lazy
from django.views.i18n import set_language

from builder.accounts import views
from builder.accounts.forms import ResetPasswordForm
from builder.accounts.models import ResetTokens

reset_password = PasswordResetConfirmView.as_view(
    form_class=ResetPasswordForm,
    token_generator=ResetTokens(),
    template_name="accounts/reset_password.html",
    post_reset_login=True,
    success_url=reverse_lazy("home"),
)

urlpatterns = [
    path("sign-in", views.SignIn.as_view(), name="sign_in"),
    path("sign-out", LogoutView.as_view(), name="sign_out"),
    path("join/<token>", views.join, name="join"),
    path("reset/<uidb64>/<token>", reset_password, name="reset_password"),
    path("settings/account", views.account, name="account"),
    path("settings/people", views.people, name="people"),
    path("settings/people/<int:pk>", views.set_person, name="set_person"),
    path("language", login_not_required(set_language), name="set_language"),
    path("settings/people/<int:pk>/reset", views.reset_link, name="reset_link"),
    path("settings/invitations", views.invite, name="invite"),
    path("settings/invitations/<int:pk>/withdraw", views.withdraw, name="withdraw"),
]
