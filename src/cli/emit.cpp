#include "export/emit.h"

#include "cli/commands.h"

namespace fw::cli {

void emit(const KernelRequest& request, const std::string& target) {
    for (const std::string& source :
         emit::sources(request.source().text, request.options(), target))
        print(source);
}

}  // namespace fw::cli
