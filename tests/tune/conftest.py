from tests.rpc.conftest import farm, server

__all__ = ["farm", "server"]
