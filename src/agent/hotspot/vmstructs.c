#include "agent/hotspot/vmstructs.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define AT(Type, address) (*(Type const *)(address))

bool vmstructs_open(VmStructs *structs, void *library, Error *error) {
    const struct {
        const char *name;
        size_t *value;
    } exports[] = {
        {"Structs", &structs->fields.rows},
        {"StructEntryArrayStride", &structs->fields.stride},
        {"StructEntryTypeNameOffset", &structs->field_owner},
        {"StructEntryFieldNameOffset", &structs->field_name},
        {"StructEntryTypeStringOffset", &structs->field_type},
        {"StructEntryIsStaticOffset", &structs->field_is_static},
        {"StructEntryOffsetOffset", &structs->field_offset},
        {"StructEntryAddressOffset", &structs->field_address},
        {"Types", &structs->types.rows},
        {"TypeEntryArrayStride", &structs->types.stride},
        {"TypeEntryTypeNameOffset", &structs->type_name},
        {"TypeEntrySizeOffset", &structs->type_size},
        {"IntConstants", &structs->ints.table.rows},
        {"IntConstantEntryArrayStride", &structs->ints.table.stride},
        {"IntConstantEntryNameOffset", &structs->ints.name},
        {"IntConstantEntryValueOffset", &structs->ints.value},
        {"LongConstants", &structs->longs.table.rows},
        {"LongConstantEntryArrayStride", &structs->longs.table.stride},
        {"LongConstantEntryNameOffset", &structs->longs.name},
        {"LongConstantEntryValueOffset", &structs->longs.value},
    };
    for (size_t i = 0; i < COUNT_OF(exports); i++) {
        char name[64];
        snprintf(name, sizeof name, "gHotSpotVM%s", exports[i].name);
        const size_t *value = dlsym(library, name);
        if (!value) {
            return fail(error, "this JVM does not export %s; only HotSpot can be profiled", name);
        }
        *exports[i].value = *value;
    }
    return true;
}

bool vmstructs_field(const VmStructs *structs, const char *name, VmField *field) {
    const char *member = strrchr(name, ':') + 1;
    size_t owner_length = (size_t)(member - name) - 2;
    const char *owner;
    for (Address row = structs->fields.rows; (owner = AT(const char *, row + structs->field_owner));
         row += structs->fields.stride) {
        if (*owner == *name && strncmp(owner, name, owner_length) == 0 && !owner[owner_length] &&
            strcmp(AT(const char *, row + structs->field_name), member) == 0) {
            bool is_static = AT(int32_t, row + structs->field_is_static);
            field->value = AT(Address, row + (is_static ? structs->field_address : structs->field_offset));
            field->type = AT(const char *, row + structs->field_type);
            return true;
        }
    }
    return false;
}

static Address row_named(VmTable table, size_t name_offset, const char *name) {
    const char *found;
    for (Address row = table.rows; (found = AT(const char *, row + name_offset)); row += table.stride) {
        if (strcmp(found, name) == 0) {
            return row;
        }
    }
    return 0;
}

bool vmstructs_size(const VmStructs *structs, const char *type, Address *size) {
    Address row = row_named(structs->types, structs->type_name, type);
    if (row) {
        *size = AT(Address, row + structs->type_size);
    }
    return row != 0;
}

bool vmstructs_constant(const VmStructs *structs, const char *name, Address *value) {
    Address small = row_named(structs->ints.table, structs->ints.name, name);
    Address large = row_named(structs->longs.table, structs->longs.name, name);
    if (small || large) {
        *value = small ? (Address)AT(int32_t, small + structs->ints.value)
                       : AT(Address, large + structs->longs.value);
    }
    return small || large;
}
