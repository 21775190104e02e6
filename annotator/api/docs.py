from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularSwaggerSplitView
from rest_framework.exceptions import NotAuthenticated
from rest_framework.request import Request


class Docs(SpectacularSwaggerSplitView):
    """Swagger UI, from this server's own copy."""

    url_name, template_name = "api-schema", "api_docs.html"

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, NotAuthenticated):  # this is a page, so its reader is a person
            return redirect_to_login(self.request.get_full_path())
        return super().handle_exception(exc)

    @extend_schema(exclude=True)
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        response = super().get(request, *args, **kwargs)  # type: ignore[no-untyped-call]
        # Its stylesheet draws icons from data: URLs.
        policy = settings.CONTENT_POLICY.replace("blob:", "blob: data:")
        response["Content-Security-Policy"] = policy
        return response
