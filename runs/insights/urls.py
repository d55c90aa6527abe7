from django.urls import path

from runs.insights import views

urlpatterns = [
    path("gpts/<pk>/insights", views.overview, name="insights"),
    path("c/<pk>/read", views.read, name="read_conversation"),
]
