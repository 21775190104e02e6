from django.apps import AppConfig


class AutomationConfig(AppConfig):
    name = "automation"

    def ready(self) -> None:
        from automation import registration  # it imports models, which cannot load any earlier

        registration.register()
