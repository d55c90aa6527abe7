from django.core.asgi import get_asgi_application

from gptsmith.bodylimit import limit_body

application = limit_body(get_asgi_application())
