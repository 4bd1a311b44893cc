from rest_framework.decorators import api_view
from rest_framework.response import Response


@api_view()
def home(request):
    return Response({"page": "the host's own"})
