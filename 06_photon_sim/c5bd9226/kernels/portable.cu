// One photon to a thread at a time, in plain CUDA C++.
#include "history.cuh"

/// Follows one photon to its end under full physics.
DEVICE void follow(const Context& context, u32 number, Totals& totals) {
    Photon photon;
    u32 depth_word = emit(context, number, photon);
    totals.emitted += electronvolts(photon.energy);
    for (Stage stage = CROSS; stage == CROSS;) {
        stage = cross(context, photon, depth_word);
        if (VOXEL_BYTES && stage == WALK) {
            Course course = set_course(context.model, photon);
            while (stage == WALK) stage = walk(context, photon, course, totals);
        }
        if (stage == COLLIDE) {
            Score dose = {};
            stage = collide(context, photon, totals, depth_word, dose);
            add_with_square(context.launch.dose, dose);
        } else if (stage == ESCAPE) {
            escape(context, photon, totals);
        }
    }
}

/// Follows the launch's photons, each thread taking every so many.
extern "C" __global__ void portable(const Model model, const Launch launch) {
    const Context context = {model, launch, model.lookups};
    Totals totals = {};
    for (u32 index = global_thread(); index < launch.count; index += gridDim.x * blockDim.x) {
        totals.photons++;
        const u32 number = launch.first + index;
        if (SCATTERS) {
            follow(context, number, totals);
        } else {
            const u32 word = depth_word(context, number);
            if (word <= model.survivor_bound) transmit(context, number, word);
        }
    }
    hand_in(launch, totals);
}
