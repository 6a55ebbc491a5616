#include "devices/reference/reference.h"

#include "devices/host/host_device.h"
#include "devices/host/interpreted.h"

namespace fw::devices::reference {
namespace {

class ReferenceDevice final : public HostDevice {
public:
    Description describe() const override { return {"flopwise interpreter"}; }
    const Compiler* compiler() override { return nullptr; }
    std::unique_ptr<Program> load(const Code& code, const std::string& /*blob*/) override {
        return interpret(code);
    }
};

}  // namespace

Devices discover() {
    Devices devices;
    devices.push_back(std::make_unique<ReferenceDevice>());
    return devices;
}

}  // namespace fw::devices::reference
