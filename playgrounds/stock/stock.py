"""A small gRPC service with reflection. Its spans come from OpenTelemetry's own gRPC instrumentation.

Usage: opentelemetry-instrument python stock.py PORT
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_reflection.v1alpha import reflection

messages, services = grpc.protos_and_services("stock.proto")


class Stock(services.StockServicer):
    def __init__(self):
        self.items = {}

    def Get(self, key, context):
        if key.sku not in self.items:
            context.abort(grpc.StatusCode.NOT_FOUND, f"no item {key.sku}")
        return self.items[key.sku]

    def List(self, key, context):
        yield from (item for sku, item in sorted(self.items.items()) if sku.startswith(key.sku))

    def Receive(self, item, context):
        if item.on_hand <= 0:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "on_hand must be above 0")
        item.on_hand += self.items.get(item.sku, messages.Item()).on_hand
        self.items[item.sku] = item
        return item

    def ReceiveAll(self, items, context):
        return messages.Total(units=sum(self.Receive(item, context).on_hand for item in items))

    def WriteOff(self, key, context):
        if dict(context.invocation_metadata()).get("role") != "manager":
            context.abort(grpc.StatusCode.PERMISSION_DENIED, "only a manager may write off")
        return messages.Total(units=self.items.pop(self.Get(key, context).sku).on_hand)


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(8))
    services.add_StockServicer_to_server(Stock(), server)
    reflection.enable_server_reflection(["stock.v1.Stock", reflection.SERVICE_NAME], server)
    server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
    server.start()
    server.wait_for_termination()
