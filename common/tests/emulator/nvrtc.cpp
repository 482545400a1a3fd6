// NVRTC's entry points. A program is a folder of files, which compile.py makes a shared library of.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <vector>

#include "emulator.h"

namespace {

constexpr int COMPILATION_FAILED = 6;
constexpr int ARCHITECTURES[] = {50, 60, 70, 75, 80, 86, 89, 90};

struct Program {
    std::filesystem::path folder, source;
    std::string log, image;
};

std::string content_of(const std::filesystem::path& path) {
    std::ifstream file(path);
    return {std::istreambuf_iterator<char>(file), {}};
}

int size_of(const std::string& product, size_t* bytes) {
    *bytes = product.size();
    return SUCCESS;
}

int copy_of(const std::string& product, char* to) {
    product.copy(to, product.size());
    return SUCCESS;
}

}  // namespace

extern "C" {

int nvrtcVersion(int* major, int* minor) {
    *major = 12, *minor = 0;
    return SUCCESS;
}

int nvrtcGetNumSupportedArchs(int* count) {
    *count = std::size(ARCHITECTURES);
    return SUCCESS;
}

int nvrtcGetSupportedArchs(int* numbers) {
    std::copy(std::begin(ARCHITECTURES), std::end(ARCHITECTURES), numbers);
    return SUCCESS;
}

int nvrtcCreateProgram(Program** program, const char* text, const char* name, int headers,
                       const char* const* header_texts, const char* const* header_names) {
    std::string pattern = std::filesystem::temp_directory_path() / "emulated-XXXXXX";
    const std::filesystem::path folder = mkdtemp(pattern.data());
    std::ofstream(folder / name) << text;
    for (int index = 0; index < headers; index++) {
        std::ofstream(folder / header_names[index]) << header_texts[index];
    }
    *program = new Program{folder, folder / name};
    return SUCCESS;
}

int nvrtcCompileProgram(Program* program, int count, const char* const* options) {
    std::vector<const char*> command = {"python3", getenv("EMULATED_COMPILER"),
                                        program->source.c_str()};
    command.insert(command.end(), options, options + count);
    command.push_back(nullptr);
    pid_t compiler;
    int status = 1;
    if (posix_spawnp(&compiler, command[0], nullptr, nullptr, const_cast<char**>(command.data()),
                     environ) == 0) {
        waitpid(compiler, &status, 0);
    }
    program->log = content_of(program->folder / "log") + '\0';
    program->image = content_of(program->folder / "image");
    return status == 0 ? SUCCESS : COMPILATION_FAILED;
}

int nvrtcGetProgramLogSize(Program* program, size_t* bytes) { return size_of(program->log, bytes); }
int nvrtcGetProgramLog(Program* program, char* to) { return copy_of(program->log, to); }
int nvrtcGetCUBINSize(Program* program, size_t* bytes) { return size_of(program->image, bytes); }
int nvrtcGetCUBIN(Program* program, char* to) { return copy_of(program->image, to); }
int nvrtcGetPTXSize(Program* program, size_t* bytes) { return size_of(program->image, bytes); }
int nvrtcGetPTX(Program* program, char* to) { return copy_of(program->image, to); }

int nvrtcDestroyProgram(Program** program) {
    std::filesystem::remove_all((*program)->folder);
    delete *program;
    return SUCCESS;
}
}
