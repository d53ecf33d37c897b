/* v1/integrity.py, and v2/axes.py for as long as no axis comes near a fault. Naming one is the reference's job. */
#include "twin.h"

/* A stuck or copied axis needs a run of a quarter of the window. */
#define SUSPECT_RUN(count) ((count) / 5)

static int permille(int samples, int count) { return (2000 * samples + count) / (2 * count); }

static double in_whole_counts(double milli, int scale) {
    return scale ? (double)((long long)milli * 1000000 / scale * scale) / 1e9 : milli / 1000;
}

/* One sensor's resolution and clipping. Returns false if an axis may be stuck, copied, wrapped or clipped. */
static bool examine(int count, const double rows[3][count], bool is_gyro, int scale, double *resolution,
                    double *clipped_permille) {
    double least_step = INFINITY;
    double least_span = (is_gyro ? LIMITS_CLIP_RANGE_MRAD_S : LIMITS_CLIP_RANGE_MM_S2) / 1000.0;
    EACH(axis, 3) {
        const double *row = rows[axis], *other = rows[(axis + 1) % 3];
        double low, high;
        extremes(row, count, &low, &high);
        Run repeated = {0}, copied = {0};
        int leaps = 0;
        EACH(i, count - 1) {
            double step = fabs(row[i + 1] - row[i]);
            extend(&repeated, step == 0);
            extend(&copied, row[i] == other[i]);
            leaps += step > 0.75 * (high - low);
            least_step = step == 0 ? least_step : lesser(least_step, step);
        }
        if (greater(repeated.longest, copied.longest) >= SUSPECT_RUN(count)) return false;
        if (leaps >= 2 && high - low > in_whole_counts(AXES_LEAST_WRAPPED_SPAN[is_gyro], scale)) return false;
        if (high - low < least_span - AXES_ROUNDING) continue;
        int piled = permille(greater(pile_up(row, count, high), pile_up(row, count, low)), count);
        if (2 * piled > AXES_CLIPPED_PERMILLE) return false;
        *clipped_permille = greater(*clipped_permille, piled);
    }
    bool is_coarse = in_whole_counts(AXES_FINEST_STEP[is_gyro], scale) < least_step - AXES_ROUNDING
        && least_step - AXES_ROUNDING <= in_whole_counts(AXES_COARSEST_STEP[is_gyro], scale);
    *resolution = is_coarse ? least_step : 0;
    return true;
}

static int frozen_samples(int count, const double rows[3][count], bool may_rest_at_zero) {
    Run run = {0};
    for (int i = 1; i < count; i++) {
        bool repeats = rows[0][i] == rows[0][i - 1] && rows[1][i] == rows[1][i - 1] && rows[2][i] == rows[2][i - 1];
        extend(&run, repeats && (!may_rest_at_zero || rows[0][i] || rows[1][i] || rows[2][i]));
    }
    return run.longest;
}

/* The steps into sample i and out of it. The first and the last sample use their one step twice. */
static double into(const double *row, int i) { return row[i] - row[i ? i - 1 : 1]; }
static double out_of(const double *row, int i, int count) { return row[i + 1 < count ? i + 1 : i - 1] - row[i]; }

static double jolt(const double *row, int i, int count) {
    return 0 <= i && i < count ? fabs(into(row, i) - out_of(row, i, count)) / 2 : 0;
}

static double spike(int count, const double imu[6][count]) {
    double sharpest = 0, highest = 0;
    EACH(axis, 3) EACH(i, count) sharpest = lesser(sharpest, into(imu[axis], i) * out_of(imu[axis], i, count));
    if (sharpest > -square(INTEGRITY_SPIKE_FLOOR_M_S2)) return 0;
    EACH(i, count) {
        double felt[6] = {0};
        EACH(axis, 6) EACH(near, 3) felt[axis] = greater(felt[axis], jolt(imu[axis], i - 1 + near, count));
        double all_felt = felt[0] + felt[1] + felt[2] + LIMITS_SPIKE_GYRO_M_S * (felt[3] + felt[4] + felt[5]);
        EACH(axis, 3) {
            const double *row = imu[axis];
            double height = jolt(row, i, count) - fabs(into(row, i) + out_of(row, i, count)) / 2;
            highest = greater(highest, height - (all_felt - felt[axis]));
        }
    }
    return greater(0, highest - INTEGRITY_SPIKE_FLOOR_M_S2);
}

/* Multiplies each of `ratios` by one sensor's jump / usual. A floor that is raised stands for `_jump`'s gain. */
static void weigh_jumps(int count, const double steps[3][count], double floor, double *ratios) {
    double sizes[count];
    EACH(i, count) sizes[i] = fabs(steps[0][i]) + fabs(steps[1][i]) + fabs(steps[2][i]);
    for (int i = 3; i < count - 3; i++) {
        double jump = 0;
        EACH(axis, 3) {
            double own = steps[axis][i], neighbours = steps[axis][i - 1] + steps[axis][i + 1];
            jump += lesser(fabs(own), lesser(fabs(own - neighbours / 2), fabs(own + neighbours)));
        }
        double around = sizes[i - 3] + sizes[i - 2] + sizes[i - 1] + sizes[i + 1] + sizes[i + 2] + sizes[i + 3];
        ratios[i] *= lesser(jump / (around / INTEGRITY_STEPS_AROUND + floor), INTEGRITY_MOST_STEP);
    }
}

static double step(int count, const double steps[6][count], bool has_gyro, const double resolutions[2]) {
    double ratios[count], most = 0;
    EACH(i, count) ratios[i] = 3 <= i && i < count - 3;
    EACH(is_gyro, 1 + has_gyro) {
        double floor = greater(AXES_STEP_FLOORS[is_gyro], rint(1000 * resolutions[is_gyro])) / 1000;
        weigh_jumps(count, steps + 3 * is_gyro, floor, ratios);
    }
    EACH(i, count) most = greater(most, ratios[i]);
    return greater(INTEGRITY_LEAST_STEP, sqrt(most));
}

static double roughness(int count, const double rows[3][count], const double steps[3][count - 1], double floor) {
    double varying[3][count];
    EACH(axis, 3) centre(rows[axis], count, varying[axis]);
    return rms(count - 1, steps) / (rms(count, varying) + floor);
}

static double impurity(int count, const double accel[3][count], int lag) {
    int inner = count - 2 * lag;
    double middle[3][inner], left[3][inner];
    EACH(axis, 3) {
        double *own = middle[axis], *sides = left[axis];
        centre(accel[axis] + lag, inner, own);
        EACH(i, inner) sides[i] = accel[axis][i + 2 * lag] + accel[axis][i];
        centre(sides, inner, sides);
        double c = dot(own, sides, inner) / (dot(own, own, inner) + INTEGRITY_LEAST_ENERGY);
        EACH(i, inner) sides[i] -= greater(-2, lesser(c, 2)) * own[i];
    }
    return rms(inner, left) / (rms(inner, middle) + INTEGRITY_IMPURITY_FLOOR_M_S2);
}

bool measure_samples(int count, const double imu[6][count], int stride, int points, bool has_gyro,
                     const int scales[2], OfSamples *found) {
    double resolutions[2] = {0};
    found->clipped_permille = 0;
    EACH(is_gyro, 1 + has_gyro) {
        const double(*rows)[count] = imu + 3 * is_gyro;
        if (!examine(count, rows, is_gyro, scales[is_gyro], &resolutions[is_gyro], &found->clipped_permille))
            return false;
    }
    found->accel_step_mm_s2 = 1000 * resolutions[0];
    found->gyro_step_mrad_s = 1000 * resolutions[1];
    /* A coarse sensor may hold still, and no run here is long enough to have motion during it. */
    found->frozen_permille = resolutions[0] ? 0 : 1000.0 * frozen_samples(count, imu, false) / count;
    found->gyro_frozen_permille = resolutions[1] ? 0 : 1000.0 * frozen_samples(count, imu + 3, true) / count;
    found->spike_mm_s2 = 1000 * spike(count, imu);

    int kept = count / stride; /* near 100 Hz */
    double coarse[6][kept], steps[6][kept - 1];
    EACH(axis, 6) {
        EACH(i, kept) coarse[axis][i] = imu[axis][i * stride];
        steps_of(coarse[axis], kept, steps[axis]);
    }
    found->step_percent = 100 * step(kept - 1, steps, has_gyro, resolutions);
    double rough = roughness(kept, coarse, steps, INTEGRITY_ROUGHNESS_FLOOR_M_S2);
    if (has_gyro) rough = lesser(rough, roughness(kept, coarse + 3, steps + 3, INTEGRITY_ROUGHNESS_FLOOR_RAD_S));
    found->roughness_permille = 1000 * rough;
    int lag = greater(1, INTEGRITY_IMPURITY_LAG_POINTS * kept / points);
    found->impurity_permille = 1000 * impurity(kept, coarse, lag);
    return true;
}
