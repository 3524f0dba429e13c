// trainer audit and trainer bench: whether the device is right, and how fast.
#include "trainer/audit/audit.h"
#include "trainer/audit/bench.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"

int command_audit(const Arguments *arguments, Error *error) {
    return audit_device(arguments->device ? arguments->device : "cuda", arguments->quick, console_listener(), error);
}

int command_bench(const Arguments *arguments, Error *error) {
    const BenchRequest request = {.shapes = arguments->shapes.items,
                                  .shape_count = arguments->shapes.count,
                                  .assignments = arguments->sets.items,
                                  .assignment_count = arguments->sets.count,
                                  .listener = console_listener()};
    return bench_shapes(&request, error);
}
